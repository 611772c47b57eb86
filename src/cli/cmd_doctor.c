#include <inttypes.h>

#include "cli.h"

static void print_finding(struct atl_cli *cli, const char *label, bool good, const char *text)
{
	atl_put(cli, ATL_DIM, "%-11s ", label);
	atl_put(cli, good ? ATL_PLAIN : ATL_RED, "%s", text);
	atl_end_line(cli);
}

static void print_machine(struct atl_cli *cli)
{
	const cJSON *kernel = atl_json_put(cli->result, "kernel", atl_fence_kernel());
	struct atl_owner owner = atl_fence_owner();
	atl_autofree char *state = atl_path_pretty(cli->store.path);
	atl_autofree char *user = atl_format("%u", (unsigned)owner.uid);
	ATL_AUTO(atl_buf) text = { 0 };

	atl_buf_addf(&text, "%s %s on %s", atl_json_text(kernel, "name"), atl_json_text(kernel, "release"),
		     atl_json_text(kernel, "machine"));
	if (atl_json_get(kernel, "landlock_abi"))
		atl_buf_addf(&text, ", Landlock ABI %" PRId64, atl_json_int(kernel, "landlock_abi"));
	if (atl_json_get(kernel, "macos"))
		atl_buf_addf(&text, ", macOS %s", atl_json_text(kernel, "macos"));
	atl_json_put_text(cli->result, "version", ATL_VERSION);
	atl_json_put_path(cli->result, "state", cli->store.path);
	atl_json_put_int(cli->result, "job_user", owner.uid);
	print_finding(cli, "atl", true, ATL_VERSION);
	print_finding(cli, "kernel", true, text.data);
	print_finding(cli, "state", true, state);
	print_finding(cli, "job's user", true, user);
}

/* Gives the row of the tier that jobs would get, or NULL with the last tier's error in cli->err. */
static const cJSON *try_tiers(struct atl_cli *cli)
{
	cJSON *tiers = atl_json_put(cli->result, "tiers", atl_json_array());
	const cJSON *chosen = NULL;

	for (enum atl_tier tier = atl_tiers_here().strongest; tier <= atl_tiers_here().weakest; tier++) {
		cJSON *row = atl_json_put(tiers, NULL, atl_json_object()), *limits = NULL;
		bool works = atl_try_tier(&limits, &cli->store, tier, &cli->err);

		atl_json_put_text(row, "tier", atl_tier_name(tier));
		atl_json_put_bool(row, "works", works);
		atl_json_put_text(row, "problem", works ? NULL : cli->err.message);
		atl_json_put_text(row, "remedy", works ? NULL : atl_error_next(&cli->err));
		atl_json_put(row, "limits", limits ? limits : atl_json_array());
		print_finding(cli, atl_tier_name(tier), works, works ? "works" : cli->err.message);
		if (!works)
			print_finding(cli, "", true, atl_error_next(&cli->err));
		chosen = works && !chosen ? row : chosen;
	}
	return chosen;
}

static bool print_profile(struct atl_cli *cli)
{
	ATL_AUTO(atl_buf) profile = { 0 };

	if (!atl_fence_apparmor(&profile, &cli->err))
		return false;
	atl_json_put_text(cli->result, "profile", profile.data);
	atl_put_exact(cli, &profile);
	return true;
}

static bool run(struct atl_cli *cli)
{
	struct atl_reading reading = { 0 };
	struct atl_error ledger;

	if (atl_flag(cli, "--apparmor"))
		return print_profile(cli);
	print_machine(cli);
	bool sound = atl_ledger_read(&reading, &cli->store.ledger, &ledger);

	atl_json_put_bool(cli->result, "ledger_intact", sound);
	print_finding(cli, "ledger", sound, sound ? "intact" : ledger.message);
	const cJSON *chosen = try_tiers(cli);

	atl_json_put_text(cli->result, "tier", chosen ? atl_json_text(chosen, "tier") : NULL);
	if (!chosen) {
		cli->err.code = ATL_E_NOT_READY;
		return atl_while(&cli->err, "no job can start here");
	}
	atl_end_line(cli);
	atl_say(cli, ATL_BOLD, "What holds a job in the %s fence:", atl_json_text(chosen, "tier"));
	atl_print_limits(cli, atl_json_get(chosen, "limits"));
	if (!sound)
		cli->err = ledger;
	return sound;
}

static const struct atl_option options[] = {
	{ "--apparmor", NULL, "Print a profile that gives Ubuntu the namespaces tier", true },
	{ 0 },
};

const struct atl_command atl_cmd_doctor = {
	.name = "doctor",
	.run = run,
	.traits = ATL_NEEDS_STATE,
	.usage = "[--apparmor]",
	.summary = "Try the fence on this machine, and say what holds each limit",
	.details = "The exit code is 1 if no job could start.",
	.example = "atl doctor",
	.options = options,
};
