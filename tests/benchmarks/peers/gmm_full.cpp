// Times Armadillo's EM: gmm_full FILE ROWS COLUMNS K STEPS. FILE holds the rows, then K means.
#include <armadillo>

int main(int, char** words) {
  const arma::uword n = atol(words[2]), d = atol(words[3]), k = atol(words[4]);
  arma::mat all;
  all.load(words[1], arma::raw_binary);
  all.reshape(d, n + k);
  const arma::mat rows = all.head_cols(n), means = all.tail_cols(k);
  arma::cube covariances(d, d, k);
  covariances.each_slice() = arma::eye(d, d);
  double best = arma::datum::inf;
  arma::gmm_full model;
  for (int repeat = 0; repeat < (n < 10000 ? 20 : 2); repeat++) {
    model.set_params(means, covariances, arma::rowvec(k, arma::fill::value(1.0 / k)));
    arma::wall_clock clock;
    clock.tic();
    model.learn(rows, k, arma::eucl_dist, arma::keep_existing, 0, atol(words[5]), 1e-10, false);
    best = std::min(best, clock.toc());
  }
  printf("%.9g %.12g\n", best, model.avg_log_p(rows));
}
