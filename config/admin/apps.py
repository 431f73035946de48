from django.contrib.admin.apps import AdminConfig


class FamiliarAdminConfig(AdminConfig):
    default_site = "config.admin.site.FamiliarAdminSite"

    def ready(self) -> None:
        super().ready()

        from config.admin.system import register_system_pages
        from config.health import assistants, findings

        register_system_pages()
        findings.register(assistants.check_clients)
