"""Files as people save them: first to cells of text, then to numbers, symbols and times."""
