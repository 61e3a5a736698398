"""The Python code of a project: files parsed on demand, their scopes, and where imports lead."""
