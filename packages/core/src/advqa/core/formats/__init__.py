"""One module for each family of QA files. `advqa.core.reading` chooses among them."""
