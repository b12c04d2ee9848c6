// SPDX-License-Identifier: MIT
/* Uses NVTX and nothing of ours. It prints the levels that it is given. */
#include <cstdio>
#include <thread>
#include <unistd.h>

#include <nvtx3/nvtx3.hpp>

struct solver {
	static constexpr char const *name = "solver";
};

int main()
{
	nvtx3::registered_string_in<solver> sweep{ "sweep" };
	nvtxRangeId_t request = nvtxRangeStartA("request");
	nvtxDomainHandle_t other = nvtxDomainCreateW(L"other");
	nvtxEventAttributes_t event =
		*nvtx3::event_attributes{ "across" }.get();

	for (int i = 0; i < 100; i++) {
		nvtx3::scoped_range step{ "step", nvtx3::payload{ i } };
		nvtx3::scoped_range_in<solver> inner{ sweep };
	}
	printf("%d", nvtxRangePushA("outer"));
	printf(" %d", nvtxDomainRangePushEx(other, &event));
	printf(" %d", nvtxRangePushW(L"\u00e9\u4e16\U0001f600"));
	printf(" %d", nvtxRangePop());
	printf(" %d", nvtxRangePop());
	printf(" %d", nvtxDomainRangePop(other));
	printf(" %d\n", nvtxRangePop());
	std::thread([request] {
		nvtxNameOsThreadW(gettid(), L"helper");
		nvtxMarkA("ready");
		nvtxRangeEnd(request);
	}).join();
}
