"""Where frames come from: recordings of one or many files, and live cameras."""
