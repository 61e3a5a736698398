"""How long a money call waits, and what stands round it in the code: routes and task queues."""
