"""The views that make figures. Each draws a Topic on a Sheet."""
