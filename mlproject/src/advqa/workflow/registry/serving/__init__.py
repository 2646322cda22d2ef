"""The served model. This package is stored with it, beside core and reader.

So it imports nothing else of the workflow.
"""
