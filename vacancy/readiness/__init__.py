"""Can the cluster lose a node or a zone, drain its nodes and roll out its workloads?"""
