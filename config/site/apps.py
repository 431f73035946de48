from django.contrib.admin.apps import AdminConfig


class FamiliarAdminConfig(AdminConfig):
    default_site = "config.site.admin_site.FamiliarAdminSite"

    def ready(self) -> None:
        super().ready()

        from config.health import clients, echo, findings
        from config.hooks import dispatch
        from config.site.system import register_system_pages

        register_system_pages()
        findings.register(clients.check_clients)
        dispatch.register(echo.answer_doctor)
