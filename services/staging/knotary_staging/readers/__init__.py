"""From the files of a source to typed rows that know their record and line."""
