// Runs a work-group's items as coroutines, which take turns at barriers and group functions.

#include <stdint.h>
#include <stdlib.h>
#include <ucontext.h>

enum { MAX_ITEMS = 192, STACK_SIZE = 1 << 20 };

// A partial meeting is one of only those items that took a branch. It goes first, while the others wait.
enum state { ENDED, AT_MEETING, AT_PARTIAL_MEETING };

static struct item {
    ucontext_t context;
    enum state state;
    // What it brings to the next meeting, and what it brought to the last.
    uint64_t next_offer, offer;
    int has_met;
    char stack[STACK_SIZE];
} items[MAX_ITEMS];

static ucontext_t scheduler;
static size_t item_now, group_now, items_in_group, items_in_sub_group;
static void (*kernel)(void *);
static void *kernel_arguments;

size_t current_item(void) { return item_now; }
size_t current_group(void) { return group_now; }
size_t group_size(void) { return items_in_group; }
size_t sub_group_size(void) { return items_in_sub_group; }
int has_met(size_t item) { return items[item].has_met; }
uint64_t offer_of(size_t item) { return items[item].offer; }

// Waits for the other items, after which each can read the offers of all.
void meet(uint64_t offer, int partial) {
    items[item_now].next_offer = offer;
    items[item_now].state = partial ? AT_PARTIAL_MEETING : AT_MEETING;
    swapcontext(&items[item_now].context, &scheduler);
}

static void run_item(void) {
    kernel(kernel_arguments);
    items[item_now].state = ENDED;
}

// Resumes the items that wait at the most urgent kind of meeting. Returns whether there were any.
static int hold_meeting(void) {
    enum state due = ENDED;
    for (size_t i = 0; i < items_in_group; i++)
        if (items[i].state > due) due = items[i].state;
    if (due == ENDED) return 0;
    for (size_t i = 0; i < items_in_group; i++) {
        // A barrier that only some items reach is undefined.
        if (due == AT_MEETING && items[i].state == ENDED) abort();
        items[i].has_met = items[i].state == due;
        items[i].offer = items[i].next_offer;
    }
    for (item_now = 0; item_now < items_in_group; item_now++)
        if (items[item_now].has_met) swapcontext(&scheduler, &items[item_now].context);
    return 1;
}

static void prepare(struct item *item) {
    getcontext(&item->context);
    item->context.uc_stack = (stack_t){.ss_sp = item->stack, .ss_size = STACK_SIZE};
    item->context.uc_link = &scheduler;
    makecontext(&item->context, run_item, 0);
    item->state = AT_MEETING;
}

void launch(void (*entry)(void *), void *arguments, size_t count, size_t group, size_t sub_group) {
    kernel = entry;
    kernel_arguments = arguments;
    items_in_group = group;
    items_in_sub_group = sub_group;
    for (group_now = 0; group_now < count / group; group_now++) {
        for (size_t i = 0; i < group; i++) prepare(&items[i]);
        while (hold_meeting()) {}
    }
}
