"""What people look at: plots, the HTML reports and the terminal's tables."""
