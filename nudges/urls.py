from django.urls import path
from rest_framework.routers import SimpleRouter

from nudges.api import views

router = SimpleRouter(trailing_slash=False)
router.register("api/nudges/backends", views.Backends)
router.register("api/nudges/channels", views.Channels)
router.register("api/nudges", views.Nudges)

urlpatterns = [path("api/nudges/waiter", views.Waiter.as_view()), *router.urls]
