"""Other tools' positions, boxes and ground points, through one table reader."""
