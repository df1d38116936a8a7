"""What is made from a run for people to look at: report, render, exports, thumbnails."""
