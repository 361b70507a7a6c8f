# `make -C benchmarks` measures the figures of docs/reference/benchmarks.md, one benchmark at a time. Each one's output is kept
# in outputs/benchmarks/NAME.txt, and a second call goes on from the first. `make -C benchmarks NAME` runs a single one.
# Activate the environment first. `submission` needs a Slurm, and `path_tracer` needs BPY, a Python that has Blender's bpy.
BPY ?= bpy/bin/python
OUT := outputs/benchmarks
B := python benchmarks
RATES := $(B)/pass_rates.py --first 1000
CERTIFY := refscene experiment=certificate seed=1000 output_root=$(OUT)

# Speed
run.job = $(B)/beside.py 046d517 job rerun seed gymnasium videos
run.quality = $(B)/beside.py 046d517 quality
run.path_tracer = $(B)/path_tracer.py $(BPY) camera.reference_match.width=712 camera.reference_match.height=562
run.households = $(B)/households.py renderer=draft
run.frames = $(B)/frames.py
run.sweeps = $(B)/sweeps.py seed sampling scaling
run.submission = $(B)/sweeps.py submission
run.episodes = $(B)/episodes.py speed memory
run.environments = $(B)/environments.py
run.analysis = $(B)/analysis.py
run.scoring = $(B)/scoring.py outputs/ladder/tabletop
run.table = $(B)/table.py outputs/ladder/tabletop

# Checks
run.kitchen = $(RATES) --seeds 50 --corners family=kitchen
run.kitchen_varied = $(B)/pass_rates.py --seeds 200 family=kitchen_varied
run.tabletop = $(RATES) --seeds 50 family=tabletop
run.household = $(RATES) --seeds 200 family=household
run.leak_scan = $(call each,kitchen kitchen_varied tabletop household,$(B)/leak_scan.py --seeds 1000 family=)
run.smallest_errors = pytest tests/test_conformance.py examples/ramp -k small_errors -rP

# Inferring θ
run.identify_kitchen = $(call each,kitchen kitchen_varied,$(B)/identify.py --seeds 20 family=)
run.identify_tabletop = $(B)/identify.py --seeds 20 family=tabletop engine=mujoco
run.identify_household = $(B)/identify.py --seeds 50 --first 1000 family=household engine=mujoco
run.identify_ramp = $(B)/identify.py --seeds 10 --first 1000 --config-dir examples/ramp family=ramp engine=mujoco
run.ladder = $(B)/ladder.py --scenes 50 --to outputs/ladder
run.skill = $(B)/skill.py

# Policies
run.experts = $(call each,kitchen kitchen_varied tabletop,$(B)/experts.py --seeds 50 family=)
run.needs_theta = $(B)/needs_theta.py --seeds 100
run.needs_theta_physx = $(B)/needs_theta.py --seeds 30 --engine physx
run.certify_adaptive = $(call each,slide heaviest balance gentle_lift soft_close,$(CERTIFY) family=adaptive family.task=)
run.certify_one_arm = $(call each,kitchen kitchen_varied tabletop,$(CERTIFY) certificate.twins=12 family=)
run.certify_two_arms = $(call each,pen_holder center_three instructed_pick align stack,\
	$(CERTIFY) certificate.twins=12 family=bimanual family.task=)
run.learning = python examples/learn_to_grip.py
run.intervals = $(B)/intervals.py

# Robots
run.ur5e = $(call each,tabletop kitchen,$(RATES) --seeds 50 --at-least 0.96 robot=ur5e_robotiq family=)
run.droid = $(call each,tabletop kitchen,$(RATES) --seeds 50 --at-least 0.96 robot=droid family=)
run.so101 = $(RATES) --seeds 50 --at-least 0.96 experiment=small_table
run.two_ur5e = $(B)/two_arms.py --tasks instructed_pick stack -- robot=ur5e_robotiq
run.two_pandas = $(B)/two_arms.py --seeds 20

# Task graphs and harnesses
run.screening = $(B)/screening.py --seeds 50
run.screening_pens = $(B)/screening.py --tasks pen_holder --first-seed 3000 --seeds 20
run.screening_clone = $(B)/screening_clone.py family=tabletop seed=900 --episodes 12
run.improve = refscene experiment=improve seed=500 output_root=$(OUT)

NAMES := $(sort $(patsubst run.%,%,$(filter run.%,$(.VARIABLES))))
each = $(foreach value,$(1),echo $(value) && $(strip $(2))$(value) &&) true
SHELL := bash
.SHELLFLAGS := -o pipefail -c
.NOTPARALLEL:
.PHONY: all $(NAMES)

all: $(NAMES)
$(NAMES): %: ../$(OUT)/%.txt
../$(OUT)/scoring.txt ../$(OUT)/table.txt: | ../$(OUT)/ladder.txt

# A benchmark that fails or is stopped leaves its output in NAME.part, and the next call runs it again.
../$(OUT)/%.txt:
	@mkdir -p $(@D)
	cd .. && { time { $(run.$*) ; } ; } 2>&1 | tee $(OUT)/$*.part
	@mv ../$(OUT)/$*.part $@
