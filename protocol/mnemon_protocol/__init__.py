"""The wire contract of mnemon-server: types, the method table and error kinds.

Nothing is imported here, so that the server can answer `initialize` before pydantic loads.
"""

__version__ = "0.2.0"
