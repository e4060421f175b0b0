"""What every controller needs: informers, work queues, leader election, events, probes and logs."""
