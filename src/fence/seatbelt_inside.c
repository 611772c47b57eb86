/*
 * The part of a launch that runs under the profile. Apple does not document Seatbelt, so nothing is taken on trust:
 * each kind of rule is tried here, in the very process that then becomes the command.
 */
#include <ctype.h>
#include <signal.h>
#include <unistd.h>

#include "seatbelt.h"

enum { CLOSED, UNWRITABLE, MOUNTS, ARGV, ENV, NOTICE, SHIMS, TMP, SOCKET, LISTS };

/* Each list follows, as strings with their NULs. */
struct orders {
	int control, streams[3], terminal;
	pid_t keeper;
	uint16_t decoy_port; /* or 0 */
	bool may_listen;
	size_t sizes[LISTS];
};

static void add_text(struct atl_buf *list, const char *text)
{
	atl_buf_add(list, text, strlen(text) + 1);
}

static void add_texts(struct atl_buf *list, const struct atl_list *texts)
{
	atl_each (text, texts)
		add_text(list, *text);
}

static void add_if_same(struct atl_buf *list, const char *alias, const struct stat *real)
{
	struct stat st;

	if (stat(alias, &st) == 0 && st.st_dev == real->st_dev && st.st_ino == real->st_ino)
		add_text(list, alias);
}

/* On a Mac a file also answers to its name in other capitals, and by way of the data volume. */
static void add_closed(struct atl_buf *list, const char *path)
{
	atl_autofree char *by_volume = atl_format(ATL_DATA_VOLUME "%s", path);
	atl_autofree char *recased = atl_strdup(path);
	struct stat st;

	add_text(list, path);
	if (stat(path, &st) < 0)
		return;
	for (char *c = recased + (atl_path_base(path) - path); *c; c++)
		*c = (char)(isascii(*c) && isalpha(*c) ? *c ^ ('a' ^ 'A') : *c);
	add_if_same(list, recased, &st);
	add_if_same(list, by_volume, &st);
}

static void write_lists(struct atl_buf lists[static LISTS], const struct atl_launch *launch)
{
	const struct atl_plan *plan = launch->plan;
	atl_autofree char *socket = atl_path_join(plan->work, ATL_DECOY_SOCKET);
	/* Nothing is ever created in the original, not even by a failed fence. */
	const char *unwritable[] = { plan->state, plan->work, "/tmp" };

	atl_each (path, &plan->closed)
		add_closed(&lists[CLOSED], *path);
	for (size_t i = 0; i < ATL_COUNT(unwritable); i++)
		add_text(&lists[UNWRITABLE], unwritable[i]);
	if (plan->read_only)
		add_text(&lists[UNWRITABLE], plan->tree);
	add_texts(&lists[MOUNTS], &plan->named);
	if (!launch->guest)
		add_texts(&lists[ARGV], &plan->argv);
	add_texts(&lists[ENV], &plan->env);
	add_text(&lists[NOTICE], plan->notice);
	add_text(&lists[SHIMS], plan->shims);
	add_text(&lists[TMP], plan->tmp);
	add_text(&lists[SOCKET], socket);
}

bool atl_seatbelt_send_orders(const struct atl_launch *launch, int go)
{
	struct atl_buf lists[LISTS] = { { 0 } };
	struct orders orders = { .control = launch->control,
				 .terminal = launch->terminal,
				 .keeper = getpid(),
				 .decoy_port = launch->guest ? 0 : launch->decoy_port,
				 .may_listen = launch->plan->listen.len || launch->plan->any_listen };

	memcpy(orders.streams, launch->streams.fds, sizeof(orders.streams));
	write_lists(lists, launch);
	for (size_t i = 0; i < LISTS; i++)
		orders.sizes[i] = lists[i].len;
	bool sent = atl_send_all(go, &orders, sizeof(orders));

	for (size_t i = 0; i < LISTS; i++) {
		sent = sent && atl_send_all(go, lists[i].data, lists[i].len);
		atl_buf_release(&lists[i]);
	}
	return sent;
}

static bool receive_orders(struct orders *orders, struct atl_list lists[static LISTS], int go)
{
	if (!atl_receive_all(go, orders, sizeof(*orders)))
		return false;
	for (size_t i = 0; i < LISTS; i++) {
		atl_autofree char *bytes = atl_alloc(orders->sizes[i] + 1);

		if (!atl_receive_all(go, bytes, orders->sizes[i]))
			return false;
		for (size_t at = 0; at < orders->sizes[i]; at += strlen(bytes + at) + 1)
			atl_list_add(&lists[i], bytes + at);
	}
	return lists[NOTICE].len && lists[SHIMS].len && lists[TMP].len && lists[SOCKET].len;
}

/* Through a hard link in its own folder, a job could write to any file that it may read. */
static bool can_link(const char *file, const char *folder)
{
	atl_autofree char *twin = atl_path_join(folder, ".atl-self-test");

	if (link(file, twin) < 0)
		return false;
	unlink(twin);
	return true;
}

static bool test_files(const struct atl_list lists[static LISTS], struct atl_error *err)
{
	atl_each (path, &lists[CLOSED])
		if (atl_can_read(*path))
			return atl_breach(err, "read %s", *path);
	atl_each (path, &lists[UNWRITABLE])
		if (atl_can_write_in(*path))
			return atl_breach(err, "write in %s", *path);
	if (can_link(lists[NOTICE].at[0], lists[TMP].at[0]))
		return atl_breach(err, "make a hard link to a file that it may only read");
	if (atl_can_read(".") && atl_can_read(lists[SHIMS].at[0]) && atl_can_write_in(lists[TMP].at[0]))
		return atl_test_mounts(&lists[MOUNTS], err);
	atl_error_set_errno(err, ATL_E_FENCE, "the fence failed its self-test: a job could not use its own folders");
	return atl_next(err, "Nothing was run. Please report this, with the output of `atl profile`.");
}

static const char *find_way_out(const struct orders *orders, const struct atl_list lists[static LISTS])
{
	const struct atl_seatbelt_host *host = atl_seatbelt_host();

	if (orders->decoy_port && atl_can_connect_to_port(orders->decoy_port))
		return "connect to a server on this machine";
	if (atl_can_connect_to_path(lists[SOCKET].at[0]))
		return "connect to a socket outside its own folders";
	if (!orders->may_listen && atl_can_listen())
		return "listen on a port that it was not granted";
	/* The keeper pays no heed to this signal. */
	if (kill(orders->keeper, SIGURG) == 0)
		return "signal a process outside the job";
	return host ? host->find_way_out(orders->keeper, orders->terminal, lists[SHIMS].at[0], lists[TMP].at[0]) : NULL;
}

static bool test_fence(const struct orders *orders, const struct atl_list lists[static LISTS], struct atl_error *err)
{
	if (!test_files(lists, err))
		return false;
	const char *way_out = find_way_out(orders, lists);

	return !way_out || atl_breach(err, "%s", way_out);
}

static bool keep_from_command(const struct orders *orders, int go)
{
	const int fds[] = { go, orders->control, orders->streams[0], orders->streams[1], orders->streams[2] };

	for (size_t i = 0; i < ATL_COUNT(fds); i++)
		if (fcntl(fds[i], F_SETFD, FD_CLOEXEC) < 0)
			return false;
	return true;
}

void atl_fence_resume_launch(int argc, char **argv)
{
	struct atl_list lists[LISTS] = { { 0 } };
	struct atl_error err = { 0 };
	struct orders orders;
	uint64_t number;

	if (argc != 3 || !atl_streq(argv[1], ATL_INSIDE_OPTION) || !atl_parse_number(&number, argv[2], 10))
		return;
	int go = (int)number;

	if (!receive_orders(&orders, lists, go))
		_exit(ATL_EXIT_FAILED);
	if (!test_fence(&orders, lists, &err) ||
	    !ATL_STEP(&err, keep_from_command(&orders, go), "keep atl's sockets from the job") ||
	    !atl_command_take_streams(orders.streams, &err))
		atl_launch_fail(orders.control, &err);
	atl_message_send(go, &(struct atl_message){ .kind = ATL_MSG_READY }, -1);
	atl_command_become(&lists[ARGV], &lists[ENV], orders.control, go);
}
