"""Many runs, on real worker processes that share a real PostgreSQL, among kills, pauses and a crash."""
