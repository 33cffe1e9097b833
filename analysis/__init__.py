"""From a run's table of calls to Results. Nothing here touches a file or the network."""
