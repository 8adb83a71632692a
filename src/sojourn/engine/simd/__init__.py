"""Vector plumbing: the types and operations that let a kernel read like its formula."""
