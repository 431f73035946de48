from django.urls import path, re_path

from knowledge.api.views import FactList, Resource, tool_view
from knowledge.mcp.http import serve_mcp
from knowledge.tools.catalogue import TOOLS

urlpatterns = [
    re_path(r"^mcp/?$", serve_mcp),
    *(path(f"api/knowledge/{tool.name}", tool_view(tool)) for tool in TOOLS.values()),
    path("api/knowledge/facts", FactList.as_view()),
    path("api/knowledge/resources/<str:name>", Resource.as_view()),
]
