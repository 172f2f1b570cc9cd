# CTest reads this file, so every test inherits these variables.

# Tests start more ranks than a small machine has cores, and a container runs them as root.
# Open MPI refuses both unless told otherwise; MPICH ignores these.
set(ENV{OMPI_ALLOW_RUN_AS_ROOT} 1)
set(ENV{OMPI_ALLOW_RUN_AS_ROOT_CONFIRM} 1)
set(ENV{OMPI_MCA_mpi_yield_when_idle} 1)
set(ENV{OMPI_MCA_rmaps_base_oversubscribe} 1)                    # version 4
set(ENV{OMPI_MCA_hwloc_base_binding_policy} none)
set(ENV{PRTE_MCA_rmaps_default_mapping_policy} :oversubscribe)   # version 5
set(ENV{PRTE_MCA_hwloc_default_binding_policy} none)

# Tests share cores, where an idle thread that spins holds up one that has work.
set(ENV{OMP_WAIT_POLICY} passive)
# A test of several threads must have them all, however busy the machine is.
set(ENV{OMP_DYNAMIC} false)
