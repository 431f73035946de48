"""The admin site."""

from django.contrib.admin import AdminSite


class FamiliarAdminSite(AdminSite):
    site_header = "Familiar"
    site_title = "Familiar"
    site_url = None
