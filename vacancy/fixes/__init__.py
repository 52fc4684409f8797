"""What a fix is, and how it is written as commands. `remedies` searches for fixes and proves them."""
