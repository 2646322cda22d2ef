"""The served model. This package is stored with it, beside core and reader.

So it names its own modules relatively, and imports nothing else of the workflow.
"""
