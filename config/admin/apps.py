from django.contrib.admin.apps import SimpleAdminConfig


class FamiliarAdminConfig(SimpleAdminConfig):
    """The pages are loaded with the routes, so that commands do not wait for them."""

    default_site = "config.admin.site.FamiliarAdminSite"
