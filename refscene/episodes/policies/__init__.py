"""The interface of a policy, the built-in policies, and the process in which a policy runs."""
