from django.urls import path
from rest_framework.routers import SimpleRouter

from nudges import api

router = SimpleRouter(trailing_slash=False)
router.register("api/nudges/backends", api.Backends)
router.register("api/nudges/channels", api.Channels)
router.register("api/nudges", api.Nudges)

urlpatterns = [path("api/nudges/waiter", api.Waiter.as_view()), *router.urls]
