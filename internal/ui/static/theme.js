// Runs before the first paint, so that a chosen theme does not flash the system's.
document.documentElement.dataset.theme = localStorage.getItem('theme') ?? 'system';
