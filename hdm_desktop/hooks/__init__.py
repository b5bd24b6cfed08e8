"""What plugins provide, built-in ones included, and how they are found."""
