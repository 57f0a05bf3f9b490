"""The numbered checks behind ``ihml.findings``. A package of that name would shadow the function."""
