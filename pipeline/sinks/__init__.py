"""Where results go. Each sink has its own thread and queue, so none can stall counting."""
