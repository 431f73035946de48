from django.urls import path

from knowledge.api.read_views import FactList, Resource
from knowledge.api.tool_views import tool_view
from knowledge.tools.catalogue import TOOLS

urlpatterns = [
    *(path(f"api/knowledge/{tool.name}", tool_view(tool)) for tool in TOOLS.values()),
    path("api/knowledge/facts", FactList.as_view()),
    path("api/knowledge/resources/<str:name>", Resource.as_view()),
]
