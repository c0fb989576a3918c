"""A regular package, or bench/contact.py would shadow it."""
