"""One class for each family of the method table, built by `Generation` with the parts it needs.

A handler chooses the layers and calls their stores. Validation, permission, screening and errors
belong to dispatch.
"""
