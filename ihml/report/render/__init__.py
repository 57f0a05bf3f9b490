"""Turn executed chapters into pages, one HTML file, PDF and Word."""
