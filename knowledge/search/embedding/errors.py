from config.errors import FamiliarError


class EmbeddingError(FamiliarError):
    """The model cannot be used just now. Search goes on by keywords, and gives this as the reason."""


class NotDownloadedError(EmbeddingError):
    """The model is not in the cache, and the caller did not ask to wait for a download."""


class RefusedError(EmbeddingError):
    """The endpoint objects to the request, which may be the fault of one text in it."""
