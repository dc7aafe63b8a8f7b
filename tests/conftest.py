# Named here, because the process that hands tests out to workers reads no deeper conftest.py.
pytest_plugins = ["tests.e2e.lanes"]
