// Reduced from a random program. An array in registers has no first element, and is read at a uniform index.
