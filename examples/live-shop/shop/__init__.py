"""A small shop on Django REST framework and PostgreSQL. The example's README says how to run it."""
