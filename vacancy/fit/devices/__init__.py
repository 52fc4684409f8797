"""Dynamic Resource Allocation: what drivers publish, who holds it, and the allocator."""
