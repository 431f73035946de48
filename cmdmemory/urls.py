from django.urls import path

from cmdmemory import api

urlpatterns = [
    path("api/commands/lessons", api.Lessons.as_view()),
    path("api/commands/lessons/<int:pk>", api.OneLesson.as_view()),
    path("api/commands/rules", api.Rules.as_view()),
    path("api/commands/rules/<int:pk>/approve", api.Approve.as_view()),
    path("api/commands/never-allow", api.NeverAllowed.as_view()),
    path("api/commands/revoke", api.Revoke.as_view()),
    path("api/commands/explain", api.Explain.as_view()),
]
