"""What people look at: verdicts, tables and charts, and the files that show them."""
