from django.urls import path

from cmdmemory.api import views

urlpatterns = [
    path("api/commands/lessons", views.Lessons.as_view()),
    path("api/commands/lessons/<int:pk>", views.OneLesson.as_view()),
    path("api/commands/rules", views.Rules.as_view()),
    path("api/commands/rules/<int:pk>/approve", views.Approve.as_view()),
    path("api/commands/never-allow", views.NeverAllowed.as_view()),
    path("api/commands/revoke", views.Revoke.as_view()),
    path("api/commands/explain", views.Explain.as_view()),
]
