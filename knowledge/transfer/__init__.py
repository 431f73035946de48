"""Knowledge in and out. Every format is read into the records of our own export, which one writer stores."""
