from django.urls import path
from rest_framework.routers import SimpleRouter

from nudges import api
from nudges.chat import api as chat_api
from nudges.chat import views as chat

router = SimpleRouter(trailing_slash=False)
router.register("api/nudges/backends", api.Backends)
router.register("api/nudges/channels", api.Channels)
router.register("api/nudges/tool-servers", api.ToolServers)
router.register("api/nudges", api.Nudges)
router.register("api/chat/conversations", chat_api.Conversations)
router.register("api/chat/reminders", chat_api.Reminders)
router.register("api/chat/subscriptions", chat_api.Subscriptions, basename="subscription")

urlpatterns = [
    path("api/nudges/waiter", api.Waiter.as_view()),
    path("api/chat/gateway/send", chat_api.Send.as_view()),
    path("chat/", chat.conversation_list, name="chat"),
    path("chat/login", chat.log_in, name="chat-login"),
    path("chat/worker.js", chat.service_worker, name="chat-worker"),
    path("chat/reminders", chat.reminder_list, name="chat-reminders"),
    path("chat/<str:pk>", chat.conversation),
    *router.urls,
]
