"""Which tracks of a finished recording are one person, from clothes, build, place and time."""
