from django.contrib.admin.apps import AdminConfig


class FamiliarAdminConfig(AdminConfig):
    default_site = "config.site.admin_site.FamiliarAdminSite"
