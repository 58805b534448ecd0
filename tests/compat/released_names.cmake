# Each header that <astra/api.h> reached at release, and what it declared in namespace astra.

released(astra/api.h Answer Simulator)
released(astra/model_job.h ModelJob training_of memory_by_stage schedule_name Prediction predict
  predict_memory usable_memory note_caveats)
released(astra/placement.h Arrangement kArrangements Parallelism RankOrder kMegatronOrder
  PlacementRequest parse_placement parse_rank_order placement_line Allocator)
released(astra/platform.h Platform kDefaultStack platform_for)
released(astra/presets.h preset_file find_gpu gpu_catalog library_for load_topology)
released(astra/simulate.h PriceCache Faults Settings unwatched backend_named library_of Network
  simulate time_collective)
released(astra/text_job.h kFormula TextJobOptions Outcome run_text_job lower_text_job
  run_closed_form job_size)
released(astra/trace_job.h chakra::Trace kTraced TraceJob job_size lower_trace_job run_trace_job)
released(astra/traffic.h incast permutation run_flows)
released(astra/user_job.h TextJob UserJob JobRun run_user_job program_of)
released(network/backend_context.h BackendContext)
released(network/packet/congestion/congestion_control.h Telemetry Feedback FlowPath
  CongestionControl CongestionMaker make_dcqcn make_hpcc make_timely make_dctcp make_uncontrolled
  kCongestionControls)
released(network/routing/router.h LinkId Hop Route Direction Router NoPath no_path)
released(network/topology/clos.h kNvlinkLatency kNicLatency Servers shape_of ServerGraph
  build_servers ClosStyle Clos ClosRequest design_clos build_graph)
released(network/topology/graph.h Device Wire LinkState Link Graph check_link_count
  check_device_count components shape_of)
released(network/topology/link_faults.h Topology Ailment kAilments Trouble LinkFault LinkCondition
  FabricCondition LinkFaults in_condition with_faults)
released(network/topology/roce.h EcnProfile CongestionControl CongestionSettings FlowPath
  CongestionFactory RoceSettings)
released(network/topology/topology.h Routing kRoutings Transport Topology GpuCatalog read_topology)
released(system/cluster.h GpuId GpuSpec ClusterShape GpuList Placement)
released(system/collective/added_algorithm.h AddedAlgorithm checked_phases HopCount count_hops)
released(system/collective/algorithms.h Layout ring on_rings double_binary_tree nvls nvls_tree
  collnet halving_doubling direct pxn)
released(system/collective/collective.h Collective kCollectives bus_factor is_rooted is_empty)
released(system/collective/group.h Group GroupSet GroupShape shape_of)
released(system/collective/library.h Tuning read_tuning Profile kProfileConstants default_profile
  ideal_profile kProfileSchema read_profile RingOrder Library read_library)
released(system/collective/plan.h Algorithm kAlgorithms Protocol kProtocols kNvSwitch kFabricSwitch
  kNoGate Edge Channel Phase Pattern Plan)
released(system/collective/planner.h Planner)
released(system/collective/tuner.h Estimate estimate)
released(system/core/constant.h Constant read_constants set_neutral)
released(system/core/error.h Location InputError RunError Notes)
released(system/core/event_queue.h kPrefetchRounds EventHandler MethodHandler EventQueue)
released(system/core/json_input.h json_body JsonValue)
released(system/core/limits.h kLargestFile kLargestPipedFile kLargestYamlFile kMostAliasedBytes
  kLargestRankTrace kMostInflation kDeepestNesting kMostGpus kMostLinks kMostUnlinkedDevices
  kMostConnections kMostFileRows kMostTableColumns kMostTableCells kMostFleetValues
  kMostPipelinePasses kMostEvents)
released(system/core/memory.h fetch HugePageAllocator HugeVector)
released(system/core/names.h Named same_name nearest_name unknown_name names_in find_named choose
  name_of)
released(system/core/spell.h kForever Spell)
released(system/core/text_input.h TextFile decode_text read_text_file Line content_lines
  split_fields trim lower_case in_quotes)
released(system/core/units.h Quantity Picoseconds Octets BitsPerSecond Time Bytes Rate nanoseconds
  microseconds milliseconds seconds in_microseconds in_milliseconds in_seconds kGibibyte kibibytes
  mebibytes in_gibibytes gigabits_per_second gigabytes_per_second in_bytes_per_second
  in_gigabytes_per_second in_gigabits_per_second operator/ divide_up)
released(system/ledger.h Cause kCommunicationCauses Ledger)
released(system/network_backend.h Operation NetworkBackend)
released(system/network_log.h Recording PacketCounters PortSample PortSeries Flow FlowResult
  NetworkLog)
released(system/program.h Pass kPasses Label Communicator RankGroup BlockId Compute Communicate
  Await Send Receive Repeat Op Block Program)
released(system/record.h Watch Activity Routine Timeline Use TransferRun PathStep Record
  ActivityVisitor expand walk_critical_path group_of)
released(system/result.h Record PassResult LayerResult StageResult Result)
released(system/runtime/job.h kMostCommunicators Job)
released(system/runtime/slowdown.h Slowdown slowed)
released(workload/model/accelerator.h Accelerator kAcceleratorConstants read_accelerator)
released(workload/model/memory.h StageMemory kReservedMemory peak_memory fullest in_flight)
released(workload/model/model.h LatentAttention Attention Experts Model LayerParameters
  layer_parameters parameter_count active_parameter_count)
released(workload/model/operators.h Operator kOperators MeasuredTime OperatorTimes)
released(workload/model/pieces.h Action Actions compute_of Weights Piece PieceKind kPieceKinds
  Pieces)
released(workload/model/stack.h Stack kStackConstants read_stack)
released(workload/model/stages.h PieceRun Chunk Stages)
released(workload/model/training.h Axis kAxes Transfer Training mean_keys flops_per_token)
released(workload/model/training_plan.h Precision kPrecisions Sharding kShardings ContextExchange
  kContextExchanges Module Recompute parse_recompute recompute_text TrainingPlan)
released(workload/schedule/schedule.h Pipeline Schedule gpipe one_f_one_b interleaved zero_bubble
  dual_pipe kSchedules)
released(workload/text/busbw_table.h BusbwTable)
released(workload/text/grouping.h Degrees Grouping)
released(workload/text/overlap.h Overlap)
released(workload/text/text_workload.h Policy Scope RowPass Row TextWorkload kMostMicroBatches
  read_text_workload to_text)
